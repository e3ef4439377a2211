# SPDX-License-Identifier: BSD-3-Clause

foreach name : ['filecopy', 'forwarder', 'kvstore', 'pingpong', 'signature', 'write']
    executable(name, name + '.c', dependencies: roce_dep)
endforeach
