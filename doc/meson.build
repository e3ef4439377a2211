# SPDX-License-Identifier: BSD-3-Clause

lowdown = find_program('lowdown', native: true, required: get_option('man'))
if not lowdown.found()
    subdir_done()
endif

foreach name, summary : {
        'roce-perf': 'time and verify RDMA operations',
        'roce-run': 'run a libibverbs program on a software RoCE device',
        'roce-testpmd': 'a shell with a command for every RDMA verb',
}
    custom_target(input: name + '.md',
            output: name + '.1',
            command: [find_program('../devtools/manpage.py'), '@INPUT@', '@OUTPUT@',
                    '--summary', summary,
                    '--source', meson.project_name() + ' ' + meson.project_version(),
                    '--lowdown', lowdown],
            install: true,
            install_tag: 'man',
            install_dir: get_option('mandir') / 'man1')
endforeach
