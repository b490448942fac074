/* Calls to the functions that the host provides: see isa/service.h. */
#include "isa/lower/select.h"
#include "isa/run/request.h"
#include "isa/service.h"

#define DEVICE_RUNTIME "__cudaCDP2"
#define PER_THREAD "_ptsz"

static const struct {
    const char *name;
    unsigned words;
    bool stores;
} services[] = {
#define ROW(constant, name, words, stores) {name, words, stores},
    HD_SERVICES(ROW)
#undef ROW
};

static bool is_named(const char *name, const char *wanted)
{
    if (*wanted < 'A' || *wanted > 'Z')
        return !strcmp(name, wanted);
    if (strncmp(name, DEVICE_RUNTIME, strlen(DEVICE_RUNTIME)) != 0)
        return false;
    name += strlen(DEVICE_RUNTIME);
    size_t length = strlen(wanted);
    return !strncmp(name, wanted, length) && (!name[length] || !strcmp(name + length, PER_THREAD));
}

static hd_service service_of(const hd_function *function)
{
    hd_service service = 0;
    while (service < HD_SERVICE_COUNT && !is_named(function->name, services[service].name))
        service++;
    return service;
}

bool hd_is_service(const hd_call *call)
{
    const hd_function *function = call->prototype;
    return call->callee->kind == HD_TERM_SYMBOL && call->callee->symbol->function == function &&
           function->name && !function->is_defined && !function->alias_of &&
           service_of(function) != HD_SERVICE_COUNT;
}

static uint64_t words_in(hd_symbols formals)
{
    uint64_t words = 0;
    for (size_t i = 0; i < formals.count; i++)
        words += hd_div_ceil(formals.items[i]->size, 4);
    return words;
}

void hd_add_request(hd_lowering *l, const hd_function *function, uint32_t first_slot)
{
    hd_service service = service_of(function);
    unsigned words = services[service].words;
    if (words_in(function->parameters) != words || words_in(function->results) > HD_REQUEST_RESULTS)
        hd_lower_fail(l, HD_ERROR_INPUT, function->place,
                      "'%.200s' must be declared as CUDA does, with %u bytes of parameters",
                      function->name, 4 * words);
    hd_value values[HD_REQUEST_RESULTS + HD_MAX_SERVICE_WORDS];
    for (unsigned i = 0; i < HD_REQUEST_RESULTS; i++)
        values[i] = hd_fixed(l, first_slot + i);
    for (unsigned i = 0; i < words; i++)
        values[HD_REQUEST_RESULTS + i] = hd_fixed(l, first_slot + i);

    hd_add_values(l, "fence.release.gpu", 0, NULL, 0);
    hd_node *node =
        hd_add_values(l, "<request>", HD_REQUEST_RESULTS, values, HD_REQUEST_RESULTS + words);
    node->op.choice[HD_REQUEST_SERVICE] = (uint8_t)service;
    node->op.choice[HD_REQUEST_PER_THREAD] = strstr(function->name, PER_THREAD) != NULL;
    node->op.choice[HD_REQUEST_WORDS] = (uint8_t)words;
    /* Something of the same statement must follow, so that the request's lanes stay the active
     * ones. What the host stored must not be hidden by L1. */
    node = hd_add_values(l, services[service].stores ? "fence.acquire.gpu" : "fence.acquire.cta", 0,
                         NULL, 0);
    if (service == HD_SERVICE_ASSERT)
        node->flow = HD_LEAVES; /* it is never answered */
}
