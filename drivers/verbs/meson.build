# SPDX-License-Identifier: BSD-3-Clause

verbs_front_dir = include_directories('.')
verbs_front_install_dir = get_option('libdir') / 'roce'
verbs_settings_source = files('settings.c')
verbs_front_sources = verbs_settings_source + files(
        'ah.c',
        'batch.c',
        'bell.c',
        'buffer.c',
        'cq.c',
        'cq_poll.c',
        'device.c',
        'domain.c',
        'events.c',
        'memory.c',
        'post.c',
        'progress.c',
        'qp.c',
        'query.c',
        'runtime.c',
        'setup.c',
        'srq.c',
        'unsupported.c',
)

subdir('files')
subdir('ucma')

# It keeps a private copy of libroce, and exports only what VERBS_EXPORT marks. Being preloaded, it
# can use the fastest kind of thread-local storage.
verbs_front = shared_library('roce-verbs', verbs_front_sources,
        c_args: '-ftls-model=initial-exec',
        include_directories: verbs_front_dir,
        dependencies: [roce_internal_dep, dependency('dl')],
        link_args: '-Wl,--exclude-libs,ALL',
        gnu_symbol_visibility: 'hidden',
        install: true,
        install_tag: 'roce-run',
        install_dir: verbs_front_install_dir)
