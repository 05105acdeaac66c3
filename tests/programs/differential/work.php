<?php
$total = 0;
for ($i = 0; $i < 20000; $i++)
    $total += strlen("$i");
$fiber = new Fiber(fn() => Fiber::suspend(7));
try {
    intdiv($fiber->start(), 0);
} catch (Error $error) {
    echo $error->getMessage(), " $total\n";
}
