<?php
// Reaches burn() in every way that PHP has. Each time it prints a JSON line of its callers, as
// PHP's own backtrace has them: [function, file, line], with no file for an internal function.
namespace Shop\Billing;

function spell(array $call): string {
    if (!isset($call['class']) && in_array($call['function'], ['include', 'require', 'eval'])) return '{main}';
    if (!isset($call['class']) || str_starts_with($call['function'], '{closure:')) return $call['function'];
    return strtok($call['class'], "\0") . '::' . $call['function'];
}

function now(): float {
    $u = getrusage();
    return $u['ru_utime.tv_sec'] + $u['ru_stime.tv_sec'] + ($u['ru_utime.tv_usec'] + $u['ru_stime.tv_usec']) / 1e6;
}

function burn() {
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    foreach ($calls as $n => $call)
        $callers[] = [isset($calls[$n + 1]) ? spell($calls[$n + 1]) : '{main}', $call['file'] ?? '', $call['line'] ?? 0];
    echo json_encode($callers), "\n";
    for ($end = now() + 0.03, $x = 0; now() < $end;)
        for ($i = 0; $i < 20000; $i++) $x = ($x + $i) % 7;
    return 0;
}

trait Audited {
    function audit() { burn(); }
}
class Ledger {
    function inherited() { burn(); }
    static function open() { burn(); }
}
class Account extends Ledger {
    use Audited;
    function __construct() { burn(); }
    function __destruct() { burn(); }
    function __call($name, $arguments) { burn(); }
    function __get($name) { burn(); }
    function __invoke() { burn(); }
    function closures() {
        (function () { burn(); })();
        array_map(static fn() => burn(), [1]);
    }
    function includes($file) { include $file; }
}
enum Currency {
    case Euro;
    function rate() { burn(); }
}

function innermost() { yield 1; burn(); yield 2; }
function middle() { yield from innermost(); return; }
function upper() { yield from middle(); return; }
function outermost() { yield from upper(); return; }
function compare($a, $b) { return burn(); }
function fails() { $doomed = new class { function __destruct() { burn(); } }; throw new \Exception; }
function in_fiber() { burn(); \Fiber::suspend(); (new \Fiber(fn() => burn()))->start(); }
function recurse($depth) { $depth ? recurse($depth - 1) : burn(); }
// PHP's own hash is the same for these two names, and they share their line.
function Ez() { burn(); } function FY() { burn(); }

$account = new Account;
$account->audit();
$account->inherited();
Account::open();
$account->missing();
$account->absent;
$account();
$account->closures();
$account->inherited(...)();
Currency::Euro->rate();
file_put_contents('größe.php', "<?php\n\nShop\\Billing\\burn();");
require 'größe.php';
$account->includes('größe.php');
unset($account);
eval("\n\\Shop\\Billing\\burn();");
foreach (innermost() as $_);
foreach (outermost() as $_);
iterator_to_array(middle());
$pair = [1, 2];
usort($pair, compare(...));
(new \ReflectionFunction(__NAMESPACE__ . '\compare'))->invoke(1, 2);
try {
    fails();
} catch (\Exception) {
} finally {
    burn();
}
$fiber = new \Fiber(in_fiber(...));
$fiber->start();
$fiber->resume();
recurse(400);
Ez(); FY();
