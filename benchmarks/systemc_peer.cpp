// The pipeline of systemc.py in SystemC: one SC_METHOD per unit, woken only by events.
// Usage: peer UNITS ELEMENTS INTERVAL LATENCY CREDIT_LATENCY CAPACITY
// Prints the checksum, the cycle of the last firing, and the CPU seconds spent simulating.
#include <systemc>

#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <memory>
#include <vector>

using namespace sc_core;
using Vector = std::array<uint32_t, 16>;

static uint64_t latency, credit_latency, capacity;
static sc_time cycles(uint64_t count) { return sc_time::from_value(count); }

// A bounded link. Each slot holds the cycle at which it is next seen to be full, or to be free.
struct Link {
    static constexpr uint64_t SLOTS = 32;
    Vector data[SLOTS];
    uint64_t arrives[SLOTS] = {}, frees[SLOTS] = {}, sent = 0, taken = 0;
    sc_event *producer = nullptr, *consumer = nullptr;  // set while that side waits

    bool readable(uint64_t now, sc_event &wake) {
        if (sent == taken) return consumer = &wake, false;
        return reached(arrives[taken % SLOTS], now, wake);
    }
    bool writable(uint64_t now, sc_event &wake) {
        if (sent - taken == capacity) return producer = &wake, false;
        return reached(frees[sent % SLOTS], now, wake);
    }
    const Vector &read(uint64_t now) {
        frees[(taken + capacity) % SLOTS] = now + credit_latency;
        if (producer) producer->notify(cycles(credit_latency)), producer = nullptr;
        return data[taken++ % SLOTS];
    }
    void write(uint64_t now, const Vector &value) {
        data[sent % SLOTS] = value;
        arrives[sent++ % SLOTS] = now + latency;
        if (consumer) consumer->notify(cycles(latency)), consumer = nullptr;
    }
    static bool reached(uint64_t cycle, uint64_t now, sc_event &wake) {
        if (cycle > now) wake.notify(cycles(cycle - now));
        return cycle <= now;
    }
};

struct Unit : sc_module {
    SC_HAS_PROCESS(Unit);
    Link *in, *out;
    uint32_t number, checksum = 0;
    uint64_t fired = 0, last = 0, elements, interval;
    sc_event wake;

    Unit(sc_module_name name, uint32_t number, Link *in, Link *out, uint64_t elements, uint64_t interval)
        : sc_module(name), in(in), out(out), number(number), elements(elements), interval(interval) {
        SC_METHOD(step);
        sensitive << wake;
    }

    void step() {
        uint64_t now = sc_time_stamp().value();
        if ((in && !in->readable(now, wake)) || (out && !out->writable(now, wake))) return;
        Vector x;
        if (in) x = in->read(now);
        else for (uint32_t lane = 0; lane < 16; lane++) x[lane] = 16 * fired + lane;
        if (out) {
            for (uint32_t &word : x) word = (word * 1664525u + number) ^ word;
            out->write(now, x);
        } else {
            for (uint32_t word : x) checksum += word;
        }
        last = now;
        if (++fired == elements) return;
        if (!in) wake.notify(cycles(interval));
        else if (in->readable(now, wake)) wake.notify(cycles(1));
    }
};

int sc_main(int count, char **words) {
    if (count != 7) return 2;
    uint64_t units = atoll(words[1]), elements = atoll(words[2]), interval = atoll(words[3]);
    latency = atoll(words[4]), credit_latency = atoll(words[5]), capacity = atoll(words[6]);
    std::vector<Link> links(units - 1);
    std::vector<std::unique_ptr<Unit>> pipeline;
    for (uint64_t n = 0; n < units; n++) {
        Link *in = n ? &links[n - 1] : nullptr, *out = n + 1 < units ? &links[n] : nullptr;
        pipeline.emplace_back(new Unit(sc_gen_unique_name("unit"), n, in, out, elements, interval));
    }
    std::clock_t began = std::clock();
    sc_start();
    double seconds = double(std::clock() - began) / CLOCKS_PER_SEC;
    std::printf("%u %lu %f\n", pipeline.back()->checksum, pipeline.back()->last, seconds);
    return 0;
}
