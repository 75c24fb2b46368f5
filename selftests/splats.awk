# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Read a kernel log. If it reports a fault, print the report and exit with 1.
# With -v from=TEXT, start at the line that holds TEXT.

BEGIN {
	fault = "^(WARNING:|BUG[: ]|Oops|kernel BUG|Kernel panic|general protection|UBSAN:" \
		"|INFO: (task|trying)|rcu: INFO:|watchdog: BUG|Out of memory" \
		"|kmemleak: .*suspected|list_(add|del) corruption)"

	# Excuse a report only if the stock driver causes it too, and only by its
	# first line and the line before that.
	excused["nvmet_tcp_io_work .* is flushing [^\n]*\nWARNING: .* check_flush_dependency[+]"] = \
		"Linux 5.10's nvmet-tcp, when the stock driver connects"
}

function is_excused(line, signature) {
	for (signature in excused)
		if (line ~ signature)
			return 1
	return 0
}

from != "" && index($0, from) {
	found = 0
}

{
	line = $0
	sub(/^(\[[^]]*\] ?)+/, "", line)
	if (found ? found < 150 : line ~ fault && !is_excused(previous "\n" line))
		report[++found] = $0
	previous = line
}

END {
	for (i = 1; i <= found; i++)
		print report[i]
	exit found > 0
}
