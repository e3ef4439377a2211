# SPDX-License-Identifier: BSD-3-Clause

# Both paths start from the folder of roce-run, so that an installation can be moved.
front_end = import('fs').name(verbs_front.full_path())
to_installed = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
        '--relative-to', get_option('prefix') / get_option('bindir'),
        get_option('prefix') / verbs_front_install_dir,
        check: true).stdout().strip()

sources = files('main.c') + verbs_settings_source
deps = [roce_internal_dep, declare_dependency(include_directories: verbs_front_dir,
        compile_args: ['-DFRONT_END_BUILT="../drivers/verbs/@0@"'.format(front_end),
                '-DFRONT_END_INSTALLED="@0@"'.format(to_installed / front_end)])]
