// The values that instruction forms are applied to: edge cases first, then seeded random ones.
// Recordings hold results only, so any change to what is drawn here needs a new recording.
#pragma once

#include "device.h"

#include <algorithm>
#include <vector>

using Values = std::vector<uint64_t>;

// The most registers of one thread that a matrix operand takes.
constexpr int fragment_registers = 8;

// What an operand's register holds.
struct Kind {
    enum Draw {
        unused,    // no value: absent, or an address that the kernel supplies
        any,       // every value, with a bias toward edges
        amount,    // a shift count or a bit position, in range and beyond it
        below,     // uniform in 0 .. limit - 1
        moderate,  // floats with exponents within +-limit
        whole,     // floats in -4 .. 4 whose sums of products need no rounding
        rare_edge, // moderate floats, one in `limit` replaced by an edge value
        position,  // each element's own index in the matrix that a warp's operands make up
    };
    Draw draw;
    int bits;     // of one element
    int exponent; // width of the exponent field, or 0 for an integer
    int elements; // packed in the register
    int limit;

    Kind drawn(Draw how, int new_limit = 0) const
    {
        return {how, bits, exponent, elements, new_limit};
    }
    int mantissa() const
    {
        return bits - 1 - exponent;
    }
    int bias() const
    {
        return (1 << (exponent - 1)) - 1;
    }
    uint64_t sign() const
    {
        return 1ull << (bits - 1);
    }
    uint64_t mask() const
    {
        return ~0ull >> (64 - bits);
    }
    uint64_t infinity() const
    {
        return ((1ull << exponent) - 1) << mantissa();
    }

    // The encoding of 2^e, saturated to zero or infinity.
    uint64_t power(int e) const
    {
        int field = e + bias();
        if (field > 0)
            return e > bias() ? infinity() : (uint64_t)field << mantissa();
        return mantissa() + field > 0 ? 1ull << (mantissa() + field - 1) : 0;
    }

    // The encoding of n * 2^e for a small n > 0, without the bits that do not fit.
    uint64_t scaled(uint64_t n, int e) const
    {
        int zeros = __builtin_clzll(n);
        uint64_t leading = power(63 - zeros + e);
        return leading == infinity() ? leading : leading | n << zeros << 1 >> (64 - mantissa());
    }
};

// Few enough that a form meets every pair of them.
inline Values main_edges(const Kind &k)
{
    if (k.draw == Kind::amount)
        return {0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1u << 31, ~0u};
    if (k.draw != Kind::any && k.draw != Kind::rare_edge)
        return {};
    const uint64_t sign = k.sign(), all = k.mask(), half = 1ull << k.bits / 2;
    if (!k.exponent)
        return {0,    all,      sign,     1,       sign - 1,    2,        3,        all - 1,
                half, half - 1, half / 2, all / 3, all / 3 * 2, sign + 1, sign / 2, all - 6};

    const uint64_t one = k.power(0), normal = 1ull << k.mantissa(), inf = k.infinity();
    const uint64_t quiet = inf | normal / 2 | 1, signalling = inf | (normal / 4 + 1);
    const uint64_t tie = k.power(-k.mantissa() - 1);
    Values edges = {quiet, sign | signalling, normal - 1, one + 1, one - 1, tie};
    for (uint64_t v : {uint64_t{0}, uint64_t{1}, normal, one, inf - 1, inf, k.power(-1)})
        edges.insert(edges.end(), {v, sign | v});
    edges.insert(edges.end(), {k.scaled(3, -1), sign | k.scaled(5, -1), k.scaled(3, 0)});
    return edges;
}

// With the limits of every narrower type, for forms of one operand: mostly conversions.
inline Values all_edges(const Kind &k)
{
    Values edges = main_edges(k);
    if (k.draw != Kind::any)
        return edges;
    if (!k.exponent) {
        for (int e : {7, 8, 11, 15, 16, 24, 31, 32, 53})
            for (uint64_t v : {(1ull << e) - 1, 1ull << e, (1ull << e) + 1, (1ull << e) + 3})
                if (e < k.bits)
                    edges.insert(edges.end(), {v, -v & k.mask()});
        return edges;
    }
    for (int e : {31, 32, 63, 64, 7, 8, 15, 16, 128, -126, -149, -150, -14, -24, -25}) {
        uint64_t v = k.power(e);
        if (v && v != k.infinity())
            edges.insert(edges.end(), {v, v - 1, k.sign() | (v + 1)});
    }
    for (int n : {448, 464, 480, 57344, 61440, 65504, 65520})
        edges.push_back(k.scaled(n, 0));
    return edges;
}

inline uint64_t random_float(const Kind &k, Random &random, int low, int high)
{
    uint64_t field = std::clamp(random.between(low, high) + k.bias(), 0, 2 * k.bias());
    uint64_t mantissa = random.next() >> (64 - k.mantissa());
    // Short mantissas give exact results and rounding ties.
    if (random.below(3) == 0)
        mantissa &= ~0ull << random.below(k.mantissa());
    return (random.next() & k.sign()) | field << k.mantissa() | mantissa;
}

inline uint64_t random_element(const Kind &k, Random &random)
{
    switch (k.draw) {
    case Kind::unused:
    case Kind::position:
        return 0;
    case Kind::amount:
        return random.below(72);
    case Kind::below:
        return random.below(k.limit);
    case Kind::moderate:
        return random_float(k, random, -k.limit, k.limit);
    case Kind::whole: {
        int n = random.between(-4, 4);
        return n ? (n < 0 ? k.sign() : 0) | k.scaled(std::abs(n), 0) : 0;
    }
    case Kind::rare_edge: {
        if (random.below(k.limit))
            return random_float(k, random, -2, 2);
        Values edges = main_edges(k);
        return edges[random.below(edges.size())];
    }
    case Kind::any:
        break;
    }
    int shape = random.below(8);
    if (!k.exponent) {
        uint64_t value = random.next() & k.mask();
        if (shape < 4)
            value >>= random.below(k.bits);
        return shape < 2 ? -value & k.mask() : value;
    }
    if (shape < 4)
        return random_float(k, random, -3, 3);
    if (shape < 6)
        return random_float(k, random, -std::min(26, k.bias()), std::min(66, k.bias()));
    if (shape < 7)
        return random_float(k, random, -k.bias(), k.bias());
    return random_float(k, random, -k.bias() - 1, -k.bias() + 2);
}

inline uint64_t positions(const Kind &k, int word)
{
    uint64_t value = 0;
    for (int i = 0; i < k.elements; i++)
        value |= ((word * k.elements + i) & k.mask()) << i * k.bits;
    return value;
}

// Fills a register whose lowest element is given.
inline uint64_t pack(const Kind &k, uint64_t lowest, Random &random)
{
    for (int i = 1; i < k.elements; i++)
        lowest |= random_element(k, random) << i * k.bits;
    return lowest;
}

// Returns the operands of each thread, one thread after another. They depend on the kinds alone,
// so forms that differ in a modifier can be compared case by case.
inline Values make_inputs(const std::vector<Kind> &kinds, int threads)
{
    const size_t count = kinds.size();
    const bool unary = kinds[1].draw == Kind::unused, scalar = count <= 4;
    std::vector<Values> edges;
    for (const Kind &k : kinds)
        edges.push_back(unary ? all_edges(k) : main_edges(k));
    const size_t first = edges[0].size(), second = std::max<size_t>(edges[1].size(), 1);

    Random random{1};
    Values inputs;
    size_t pairs_done = 0;
    for (int thread = 0; thread < threads; thread++) {
        bool on_edge = scalar && pairs_done < first * second && (unary || thread % 4 != 3);
        // A prime stride visits every pair, and spreads the early ones over all of them.
        size_t pair = !on_edge ? 0 : unary ? pairs_done++ : pairs_done++ * 101 % (first * second);
        for (size_t i = 0; i < count; i++) {
            uint64_t value = random_element(kinds[i], random);
            if (on_edge && !edges[i].empty()) {
                size_t other = random.below(edges[i].size());
                value = edges[i][i == 0 ? pair % first : i == 1 ? pair / first : other];
            }
            if (kinds[i].draw == Kind::position)
                inputs.push_back(positions(kinds[i], thread % 32 * fragment_registers + i));
            else
                inputs.push_back(pack(kinds[i], value, random));
        }
    }
    return inputs;
}
