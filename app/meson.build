# SPDX-License-Identifier: BSD-3-Clause

subdir('common')
subdir('replay')

# The folder of an app sets `sources`, and may add to `deps`.
foreach app : ['perf', 'run', 'testpmd']
    sources = []
    deps = [app_common_dep]
    subdir(app)
    if sources.length() > 0
        executable('roce-' + app, sources, dependencies: deps, install: true,
                install_tag: 'roce-' + app)
    endif
endforeach
