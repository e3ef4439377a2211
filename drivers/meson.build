# SPDX-License-Identifier: BSD-3-Clause

subdir('common')
subdir('ethdev')
subdir('capture')
subdir('impair')
subdir('local')
