// The pipeline of systemc.py in SystemC, with one SC_METHOD per unit, in two styles.
// Usage: peer clocked|tuned UNITS ELEMENTS INTERVAL LATENCY CREDIT_LATENCY CAPACITY
// Prints the checksum, the cycle of the last firing, and the CPU seconds spent simulating.
#include <systemc>

#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <memory>
#include <string>
#include <vector>

using namespace sc_core;
using Vector = std::array<uint32_t, 16>;

static uint64_t units, elements, interval, latency, credit_latency, capacity;
static const uint64_t TICKS = 2, SLOTS = 32;  // a clock needs two ticks to a cycle
static sc_time cycles(uint64_t count) { return sc_time::from_value(TICKS * count); }
static uint64_t present() { return sc_time_stamp().value() / TICKS; }

// What a unit computes. The first makes the vectors, and the last adds them up.
struct Stage : sc_module {
    uint32_t number, checksum = 0;
    uint64_t fired = 0, last = 0;

    void fire(uint64_t now, Vector &x) {
        if (number == 0)
            for (uint32_t lane = 0; lane < 16; lane++) x[lane] = 16 * fired + lane;
        if (number + 1 < units)
            for (uint32_t &word : x) word = (word * 1664525u + number) ^ word;
        else
            for (uint32_t word : x) checksum += word;
        fired++, last = now;
    }
};

// The usual style: methods on a clock, joined by sc_fifo channels for data and for credits.
namespace clocked {

struct Element {
    Vector words;
    uint64_t arrives;
};
std::ostream &operator<<(std::ostream &out, const Element &element) { return out << element.arrives; }

struct Link {
    sc_fifo<Element> data{SLOTS};
    sc_fifo<uint64_t> credits{SLOTS};  // each is the cycle from which it can be used
};

struct Unit : Stage {
    SC_HAS_PROCESS(Unit);
    Link *in, *out;
    Element head;
    uint64_t credit = 0;
    bool has_head = false, has_credit = false;

    Unit(sc_module_name, Link *in, Link *out) : in(in), out(out) {
        static sc_clock *clock = new sc_clock("clock", cycles(1));
        SC_METHOD(step);
        sensitive << clock->posedge_event();
        dont_initialize();
    }

    void step() {
        if (in && !(has_head = has_head || in->data.nb_read(head))) return;
        uint64_t now = present();
        if (in ? head.arrives > now : fired == elements || (fired && now < last + interval)) return;
        if (out && fired >= capacity) {
            has_credit = has_credit || out->credits.nb_read(credit);
            if (!has_credit || credit > now) return;
        }
        has_head = has_credit = false;
        fire(now, head.words);
        head.arrives = now + latency;
        if (in) in->credits.nb_write(now + credit_latency);
        if (out) out->data.nb_write(head);
        else if (fired == elements) sc_pause();
    }
};

}  // namespace clocked

// Tungsten's own method, specialised to this pipeline: no clock, and rings of stamped slots.
namespace tuned {

struct Link {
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

struct Unit : Stage {
    SC_HAS_PROCESS(Unit);
    Link *in, *out;
    sc_event wake;

    Unit(sc_module_name, Link *in, Link *out) : in(in), out(out) {
        SC_METHOD(step);
        sensitive << wake;
    }

    void step() {
        uint64_t now = present();
        if ((in && !in->readable(now, wake)) || (out && !out->writable(now, wake))) return;
        Vector x;
        if (in) x = in->read(now);
        fire(now, x);
        if (out) out->write(now, x);
        if (fired == elements) return;
        if (!in) wake.notify(cycles(interval));
        else if (in->readable(now, wake)) wake.notify(cycles(1));
    }
};

}  // namespace tuned

template <typename Unit, typename Link> void simulate() {
    std::vector<Link> links(units - 1);
    std::vector<std::unique_ptr<Unit>> pipeline;
    for (uint64_t n = 0; n < units; n++) {
        Link *in = n ? &links[n - 1] : nullptr, *out = n + 1 < units ? &links[n] : nullptr;
        pipeline.emplace_back(new Unit(sc_gen_unique_name("unit"), in, out));
        pipeline.back()->number = n;
    }
    std::clock_t began = std::clock();
    sc_start();
    double seconds = double(std::clock() - began) / CLOCKS_PER_SEC;
    std::printf("%u %lu %f\n", pipeline.back()->checksum, pipeline.back()->last, seconds);
}

int sc_main(int count, char **words) {
    if (count != 8) return 2;
    units = atoll(words[2]), elements = atoll(words[3]), interval = atoll(words[4]);
    latency = atoll(words[5]), credit_latency = atoll(words[6]), capacity = atoll(words[7]);
    if (std::string(words[1]) == "clocked") simulate<clocked::Unit, clocked::Link>();
    else simulate<tuned::Unit, tuned::Link>();
    return 0;
}
