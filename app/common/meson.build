# SPDX-License-Identifier: BSD-3-Clause

app_common = static_library('app_common',
        files('app_eal.c', 'app_names.c', 'app_parse.c', 'app_pattern.c'),
        dependencies: roce_internal_dep)
app_common_dep = declare_dependency(link_with: app_common,
        include_directories: include_directories('.'),
        dependencies: roce_internal_dep)
