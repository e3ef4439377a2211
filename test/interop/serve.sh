#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
#
# Reads one command and runs it. The output starts with its process ID and ends with its status.
read -r command
timeout -k 5 900 sh -c "echo \$\$; exec $command"
echo "exit $?"
