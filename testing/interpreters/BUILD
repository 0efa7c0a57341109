load("@rules_cc//cc:defs.bzl", "cc_binary")
load(":rules.bzl", "interpreter_test")

package(default_testonly = True)

cc_binary(
    name = "embedder",
    srcs = ["python/embedder.cc"],
)

interpreter_test(
    name = "python_test",
    language = "python",
)

interpreter_test(
    name = "python_loading_test",
    data = [":embedder"],
    language = "python",
)

interpreter_test(
    name = "python_refusal_test",
    language = "python",
    tags = ["manual"],
)

interpreter_test(
    name = "python_servers_test",
    language = "python",
)

interpreter_test(
    name = "php_test",
    language = "php",
)

interpreter_test(
    name = "php_servers_test",
    language = "php",
)

interpreter_test(
    name = "ruby_test",
    language = "ruby",
)

interpreter_test(
    name = "ruby_servers_test",
    language = "ruby",
)
