# SPDX-License-Identifier: BSD-3-Clause

verbs_front_dir = include_directories('.')
verbs_settings_source = files('settings.c')
verbs_front_sources = verbs_settings_source + files(
)

# It keeps a private copy of libroce, and exports only what VERBS_EXPORT marks. Being preloaded, it
# can use the fastest kind of thread-local storage.
verbs_front = shared_module('roce-verbs', verbs_front_sources,
        c_args: '-ftls-model=initial-exec',
        include_directories: verbs_front_dir,
        dependencies: [roce_internal_dep, dependency('dl')],
        link_args: '-Wl,--exclude-libs,ALL',
        gnu_symbol_visibility: 'hidden',
        install: true,
        install_dir: get_option('libdir') / 'roce')
