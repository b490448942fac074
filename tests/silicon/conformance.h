// The main program of the instruction tables: records each form's results, or checks them against
// a recording. It keeps to the plainest runtime calls, since simulators run it too.
#pragma once

#include "forms.h"

#include <fnmatch.h>

#include <cinttypes>
#include <cmath>
#include <cstring>
#include <map>
#include <string>

// To stay small, a recording lists a form's first results, and holds a digest of them all.
struct Recorded {
    uint64_t digest;
    Values listed;
};

constexpr int listed_characters = 640;
constexpr int mismatches_shown = 3;
constexpr int most_operands = 3 * fragment_registers;

inline bool is_approximate(const Form &form)
{
    return form.bound.ulps || form.bound.absolute;
}

inline uint64_t digest_of(const Values &results)
{
    uint64_t digest = 0;
    for (uint64_t result : results)
        digest = Random{digest ^ result}.next();
    return digest;
}

inline double value_of(const Kind &k, uint64_t bits)
{
    int field = (bits & ~k.sign()) >> k.mantissa();
    uint64_t unit = 1ull << k.mantissa(), mantissa = (bits & (unit - 1)) | (field ? unit : 0);
    double magnitude = std::ldexp(mantissa, std::max(field, 1) - k.bias() - k.mantissa());
    return bits & k.sign() ? -magnitude : magnitude;
}

inline bool element_within(const Kind &k, Bound bound, uint64_t got, uint64_t wanted)
{
    uint64_t a = got & ~k.sign(), b = wanted & ~k.sign();
    if (a > k.infinity() || b > k.infinity())
        return a > k.infinity() && b > k.infinity();
    bool same_sign = !((got ^ wanted) & k.sign());
    if (same_sign && std::max(a, b) - std::min(a, b) <= bound.ulps)
        return true;
    return std::fabs(value_of(k, got) - value_of(k, wanted)) < bound.absolute;
}

inline bool agrees(const Form &form, uint64_t got, uint64_t wanted)
{
    if (!is_approximate(form))
        return got == wanted;
    const Kind &k = form.result;
    for (int shift = 0; shift < k.bits * k.elements; shift += k.bits)
        if (!element_within(k, form.bound, got >> shift & k.mask(), wanted >> shift & k.mask()))
            return false;
    return true;
}

inline cudaError_t run_form(const Form &form, Values &inputs, Values &results)
{
    static uint64_t *in = device_alloc<uint64_t>(most_operands * results_per_form);
    static uint64_t *out = device_alloc<uint64_t>(results_per_form);
    const int blocks = results_per_form / form.outputs / threads_per_block;
    inputs = make_inputs(form.operands, blocks * threads_per_block);
    results.resize(blocks * threads_per_block * form.outputs);

    uint64_t resource = form.make_resource ? form.make_resource() : 0;
    cudaMemcpy(in, inputs.data(), inputs.size() * sizeof *in, cudaMemcpyHostToDevice);
    if (cudaError_t status = cudaGetLastError())
        return status;
    form.kernel<<<blocks, threads_per_block>>>(in, out, resource);
    cudaDeviceSynchronize();
    cudaMemcpy(results.data(), out, results.size() * sizeof *out, cudaMemcpyDeviceToHost);
    return cudaGetLastError();
}

inline void record_form(FILE *file, const Form &form, const Values &results, bool list_all)
{
    // A digest is of no use to an approximate form, and a matrix needs a whole warp's results.
    int room = listed_characters * (is_approximate(form) ? 2 : 1);
    size_t least = list_all ? results.size() : threads_per_block * form.outputs;
    std::fprintf(file, "%s %016" PRIx64, form.name, digest_of(results));
    for (size_t i = 0; i < results.size() && (i < least || room > 0); i++)
        room -= std::fprintf(file, " %" PRIx64, results[i]);
    std::fputc('\n', file);
}

inline std::map<std::string, Recorded> read_recording(FILE *file, const char *path)
{
    std::map<std::string, Recorded> recording;
    bool known_version = false;
    char *line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        known_version |= !std::strcmp(line, "# format_version: 1\n");
        const char *name = std::strtok(line, " \n"), *digest = std::strtok(nullptr, " \n");
        if (!digest || *name == '#')
            continue;
        Recorded &entry = recording[name] = {std::strtoull(digest, nullptr, 16), {}};
        while (const char *word = std::strtok(nullptr, " \n"))
            entry.listed.push_back(std::strtoull(word, nullptr, 16));
    }
    std::free(line);
    if (!known_version)
        die("%s: not a recording of format version 1", path);
    return recording;
}

inline void print_mismatch(const Form &form, const Values &inputs, size_t index, uint64_t got,
                           uint64_t wanted)
{
    const size_t thread = index / form.outputs, count = form.operands.size();
    std::printf("  %s: thread %zu", form.name, thread);
    if (form.outputs > 1)
        std::printf(" result %zu", index % form.outputs);
    std::printf(": inputs");
    for (size_t i = 0; i < count; i++)
        if (form.operands[i].draw != Kind::unused)
            std::printf(" 0x%" PRIx64, inputs[thread * count + i]);
    std::printf(", got 0x%" PRIx64 ", wanted 0x%" PRIx64 "\n", got, wanted);
}

inline bool check_form(const Form &form, const Values &inputs, const Values &results,
                       const Recorded &recorded)
{
    const size_t listed = std::min(recorded.listed.size(), results.size());
    int wrong = 0;
    for (size_t i = 0; i < listed; i++)
        if (!agrees(form, results[i], recorded.listed[i]) && wrong++ < mismatches_shown)
            print_mismatch(form, inputs, i, results[i], recorded.listed[i]);

    if (wrong) {
        std::printf("%s: FAIL %d of %zu listed results differ\n", form.name, wrong, listed);
        return false;
    }
    if (!is_approximate(form) && digest_of(results) != recorded.digest) {
        std::printf("%s: FAIL a result beyond the %zu listed differs\n", form.name, listed);
        return false;
    }
    std::printf("%s: PASS\n", form.name);
    return true;
}

// A pattern is a shell glob for the start of a name. One that begins with '^' excludes.
inline bool is_selected(const char *name, char **patterns)
{
    bool any_includes = false, included = false;
    for (; *patterns; patterns++) {
        bool excludes = **patterns == '^';
        bool matches = !fnmatch((std::string(*patterns + excludes) + "*").c_str(), name, 0);
        if (excludes && matches)
            return false;
        any_includes |= !excludes;
        included |= matches;
    }
    return included || !any_includes;
}

inline int conformance_main(const char *program, int argc, char **argv)
{
    const bool list_all = argc > 1 && !std::strcmp(argv[1], "--record-all");
    const bool record = list_all || (argc > 1 && !std::strcmp(argv[1], "--record"));
    const char *path = argv[1 + record];
    if (!path || *path == '-')
        die("usage: %s [--record | --record-all] FILE [PATTERN...]", program);
    FILE *file = std::fopen(path, record ? "w" : "r");
    if (!file)
        die("%s: %s", path, std::strerror(errno));

    std::map<std::string, Recorded> recording;
    if (record)
        write_header(file);
    else
        recording = read_recording(file, path);

    int selected = 0, failed = 0;
    for (const Form &form : forms) {
        if (!is_selected(form.name, argv + 2 + record))
            continue;
        selected++;
        Values inputs, results;
        if (cudaError_t status = run_form(form, inputs, results)) {
            std::printf("%s: FAIL %s\n", form.name, cudaGetErrorName(status));
            failed++;
        } else if (record) {
            record_form(file, form, results, list_all);
        } else if (!recording.count(form.name)) {
            std::printf("%s: FAIL not in the recording\n", form.name);
            failed++;
        } else {
            failed += !check_form(form, inputs, results, recording[form.name]);
        }
    }
    if (std::fclose(file))
        die("%s: %s", path, std::strerror(errno));
    if (!selected)
        die("%s: no form matches the patterns", program);
    if (failed)
        std::printf("%s: FAIL %d of %d forms\n", program, failed, selected);
    else
        std::printf("%s: PASS\n", program);
    return failed != 0;
}
