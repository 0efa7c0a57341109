<?php
// A site with one slow view. It compiles a fresh template for each request, so that without opcache
// other code keeps taking the same addresses.
namespace App;

class Views {
    function home() { return 'home'; }
    function invoice() {
        for ($i = $total = 0; $i < 4000000; $i++) $total = ($total + $i * $i) % 7;  // hot
        return 'invoice';
    }
}

function dispatch(string $view, int $n) {
    eval("namespace App; function template_$n() { for (\$i = 0; \$i < 500000; \$i++); } function page_$n() { template_$n(); }");
    ("App\\page_$n")();
    return (new Views)->$view();
}

echo dispatch(basename(strtok($_SERVER['REQUEST_URI'], '?')), (int) $_GET['n']);
