proc count {} { foreach i {1 2 3} { yield $i } }
puts [coroutine next count][next]
puts [catch {expr {1 / 0}} message]$message
puts [exec echo child]
