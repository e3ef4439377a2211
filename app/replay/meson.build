# SPDX-License-Identifier: BSD-3-Clause

replay_dir = include_directories('..')
replay_lib = static_library('replay',
        files(
                'check.c',
                'player.c',
                'player_link.c',
                'player_memory.c',
                'player_qp.c',
                'reader.c',
                'replay.c',
                'script.c',
                'script_requests.c',
        ),
        include_directories: replay_dir,
        dependencies: [app_common_dep, pcap])
replay_dep = declare_dependency(link_with: replay_lib,
        include_directories: replay_dir,
        dependencies: [app_common_dep, pcap])
