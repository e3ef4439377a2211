# SPDX-License-Identifier: BSD-3-Clause

roce_public_dirs += include_directories('.')
roce_headers += files('roce_impair.h')
roce_sources += files('impair.c', 'impair_line.c', 'impair_option.c')
roce_deps += cc.find_library('m')
