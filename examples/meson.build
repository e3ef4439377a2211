# SPDX-License-Identifier: BSD-3-Clause

executable('write', 'write.c', dependencies: roce_dep)
