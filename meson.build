# SPDX-License-Identifier: BSD-3-Clause

project('roce-pmd', 'c',
        version: '0.1.0',
        license: 'BSD-3-Clause',
        meson_version: '>= 1.0.0',
        default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DROCE_VERSION="@0@"'.format(meson.project_version()),
        '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wundef', '-Wvla',
        '-Wno-missing-field-initializers',
        language: 'c')

# PREFETCHW, which CPUs that lack it ignore.
add_project_arguments(cc.get_supported_arguments('-mprfchw'), language: 'c')

if get_option('b_sanitize') == 'thread'
    # gcc warns of every fence. Ours order atomic accesses only, which are never reported.
    add_project_arguments('-include', meson.current_source_dir() / 'devtools/tsan_dpdk.h',
            cc.get_supported_arguments('-Wno-tsan'),
            language: 'c')
endif

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
isal = dependency('libisal')
pcap = dependency('libpcap').partial_dependency(link_args: true)
threads = dependency('threads')
verbs_headers = dependency('libibverbs').partial_dependency(includes: true)

# Each folder below adds to these.
roce_sources = []
roce_headers = []
roce_public_dirs = []
roce_deps = [dpdk, isal, threads, verbs_headers]

subdir('lib')
subdir('drivers')

version_map = meson.current_source_dir() / 'lib' / 'version.map'
libroce = both_libraries('roce', roce_sources,
        include_directories: [roce_public_dirs, roce_private_dir],
        dependencies: roce_deps,
        link_whole: icrc_kernels,
        # DPDK's flags tune for a CPU of 2008, and packing scalars into vectors only adds moves.
        c_args: cc.get_supported_arguments('-mtune=generic', '-fno-tree-slp-vectorize'),
        gnu_symbol_visibility: 'hidden',
        link_args: '-Wl,--version-script=' + version_map,
        link_depends: version_map,
        version: meson.project_version(),
        soversion: 0,
        install: true)
install_headers(roce_headers)

# Two files, as DPDK has: `pkg-config --static` must name the archive before the shared library,
# which the linker then drops, and within one file Libs comes before Libs.private.
pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'libroce-libs',
        description: 'A part of libroce.pc, not for direct use',
        libraries: ['-L${libdir}', '-Wl,--as-needed', '-lroce'])
pkgconfig.generate(name: 'libroce',
        description: 'RDMA in software on any Ethernet port',
        requires: ['libroce-libs', 'libdpdk >= 22.11'],
        requires_private: ['libibverbs', 'libisal', 'libpcap'],
        libraries_private: ['-L${libdir}', '-l:libroce.a'])

# For programs on the public API.
roce_dep = declare_dependency(
        link_with: get_option('default_library') == 'static' ? libroce.get_static_lib() :
                libroce.get_shared_lib(),
        include_directories: roce_public_dirs,
        dependencies: [dpdk, verbs_headers])
meson.override_dependency('libroce', roce_dep)

# For the apps and tests, which also use the library's own parser and helpers.
roce_internal_dep = declare_dependency(link_with: libroce.get_static_lib(),
        include_directories: [roce_public_dirs, roce_private_dir],
        dependencies: roce_deps)

build_apps = get_option('apps').disable_auto_if(meson.is_subproject()).allowed()
if build_apps
    subdir('drivers/verbs')
    subdir('app')
    subdir('doc')
endif
if get_option('examples').disable_auto_if(meson.is_subproject()).allowed()
    subdir('examples')
endif
if get_option('tests') and not meson.is_subproject()
    assert(build_apps, 'the tests need the apps: with -Dapps=disabled, also give -Dtests=false')
    subdir('test')
endif
