# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'describe.c',
        'icrc.c',
        'icrc_isal.c',
        'opcode.c',
        'template.c',
)

icrc_kernels = []
if host_machine.cpu_family() == 'x86_64'
    foreach bits, flags : {
            '128': ['-mpclmul', '-msse4.1'],
            '256': ['-mpclmul', '-mvpclmulqdq', '-mavx2', '-mbmi2'],
            '512': ['-mpclmul', '-mvpclmulqdq', '-mavx512bw', '-mavx512vl', '-mbmi2'],
    }
        icrc_kernels += static_library('icrc_clmul' + bits, 'icrc_clmul.c',
                c_args: flags + ['-mtune=generic', '-DVECTOR_BITS=' + bits],
                include_directories: [roce_public_dirs, roce_private_dir],
                dependencies: [dpdk.partial_dependency(compile_args: true), verbs_headers],
                gnu_symbol_visibility: 'hidden',
                pic: true)
    endforeach
endif
