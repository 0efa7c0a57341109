<?php
// As pauses.py. If Excimer is loaded, it samples at 250 Hz.
//
// usage: php pauses.php SECONDS
const DEPTH = 30;
const LONGEST_TURN_NS = 1500;

function work(float $seconds): void {
    for ($left_ns = (int) ($seconds * 1e9), $last_ns = hrtime(true); $left_ns > 0; $last_ns += $turn_ns) {
        $turn_ns = hrtime(true) - $last_ns;
        if ($turn_ns < LONGEST_TURN_NS) $left_ns -= $turn_ns;
    }
}

for ($level = 0, $call = 'work'; $level < DEPTH - 2; $call = 'level_' . $level++) {
    file_put_contents("layer_$level.php", "<?php function level_$level(\$a) { $call(\$a); }");
    require "./layer_$level.php";
}
if (extension_loaded('excimer')) {
    $excimer = new ExcimerProfiler;
    $excimer->setEventType(EXCIMER_CPU);
    $excimer->setPeriod(0.004);
    $excimer->start();
}
$call((float) $argv[1]);
if (isset($excimer)) file_put_contents('peer', $excimer->flush()->formatCollapsed());
