# SPDX-License-Identifier: BSD-3-Clause

subdir('ethdev')
subdir('capture')
subdir('local')
