/* Builds, prints, parses and compares JSON documents. The argument is the number of rounds. */
#include <cstdio>
#include <cstdlib>
#include <string>

#include <nlohmann/json.hpp>

using nlohmann::json;

static json make_document(int seed)
{
    json people = json::array();

    for (int i = 0; i < 300; i++) {
        seed = (seed * 1103 + 12345) % 65536;
        people.push_back({{"name", "person" + std::to_string(seed)},
                          {"age", seed % 90},
                          {"score", seed / 7.0},
                          {"tags", {"a" + std::to_string(i), i % 7, nullptr}}});
    }
    return people;
}

static size_t run_round(int seed)
{
    json document = make_document(seed);
    std::string text = document.dump(2);
    json parsed = json::parse(text);
    json unpacked = json::from_cbor(json::to_cbor(parsed));

    return text.size() + (unpacked == document);
}

int main(int argc, char **argv)
try {
    long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
    size_t total = 0;

    for (int round = 0; round < rounds; round++)
        total += run_round(round);
    std::printf("%zu\n", total);
} catch (...) {
    return 1;
}
