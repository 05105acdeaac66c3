/* A mixed JavaScript workload for Duktape. */
#ifndef FTR_TESTS_DUKTAPE_WORKLOAD_H
#define FTR_TESTS_DUKTAPE_WORKLOAD_H

#include <stdio.h>

#include "duktape.h"

static const char workload[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
    "function round(seed) {\n"
    "    var people = [];\n"
    "    for (var i = 0; i < 300; i++) {\n"
    "        seed = (seed * 1103 + 12345) % 65536;\n"
    "        people.push({name: 'person' + seed, age: seed % 90, tags: ['a' + i, 'b' + i % 7]});\n"
    "    }\n"
    "    people.sort(function (a, b) { return a.age - b.age || (a.name < b.name ? -1 : 1); });\n"
    "    var text = JSON.stringify(people);\n"
    "    var names = JSON.parse(text).map(function (p) { return p.name.toUpperCase(); });\n"
    "    return names.join(' ').replace(/[0-9]+/g, '#').length + text.length + fib(15);\n"
    "}\n"
    "var total = 0;\n"
    "for (var r = 0; r < rounds; r++) total += round(r);\n"
    "total;\n";

/* Prints its result, and returns whether it failed. */
static int run_workload(int rounds)
{
    duk_context *context = duk_create_heap_default();
    int failed;

    duk_push_int(context, rounds);
    duk_put_global_string(context, "rounds");
    failed = duk_peval_string(context, workload);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}

#endif
