// Counts the filling of 64 MiB, inside a region. Give it other events or metrics as arguments:
//
//     c++ fill.cpp $(pkg-config --cflags --libs papi) -o fill && ./fill ipc branch
#include <iostream>
#include <papirus.hpp>
#include <vector>

static long fill() {
    papirus::region region("fill");
    const std::vector<char> bytes(64 << 20, 1);
    long sum = 0;
    for (char byte : bytes) sum += byte;
    return sum;
}

int main(int argc, char **argv) {
    std::vector<std::string> names = {"page-faults", "task-clock"};
    names.insert(names.end(), argv + 1, argv + argc);
    try {
        papirus::event_set set(names);
        set.start();
        const long sum = fill();
        set.stop();
        for (const papirus::reading &one : set) std::cout << one.name() << ": " << one << '\n';
        std::cout << sum / set["task-clock"].value() << " bytes a nanosecond\n";
    } catch (const papirus::error &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
