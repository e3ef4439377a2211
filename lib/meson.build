# SPDX-License-Identifier: BSD-3-Clause

roce_public_dirs += include_directories('include')
roce_private_dir = include_directories('.')

subdir('include')
subdir('common')
subdir('wire')
subdir('net')
subdir('mem')
subdir('queue')
subdir('transport')
subdir('verbs')
subdir('cm')
subdir('device')
