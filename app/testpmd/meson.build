# SPDX-License-Identifier: BSD-3-Clause

# These are also fuzzed, without the input and the waiting around them.
testpmd_commands = files(
        'args.c',
        'buffer.c',
        'cmd_addr.c',
        'cmd_capture.c',
        'cmd_cm.c',
        'cmd_counters.c',
        'cmd_cq.c',
        'cmd_dev.c',
        'cmd_impair.c',
        'cmd_mem.c',
        'cmd_mr.c',
        'cmd_pcap.c',
        'cmd_post.c',
        'cmd_qp.c',
        'cmd_shell.c',
        'cmd_sig.c',
        'cmd_srq.c',
        'cmd_traffic.c',
        'cmd_watch.c',
        'command.c',
        'complete.c',
        'control.c',
        'flow.c',
        'manager.c',
        'object.c',
        'report.c',
        'server.c',
        'values.c',
        'words.c',
)
sources = testpmd_commands + files('loop.c', 'main.c', 'prompt.c', 'script.c')
deps += replay_dep
