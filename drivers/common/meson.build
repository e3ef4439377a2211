# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files('wrapper.c')
