#include "tests/isa/harness.h"

#include "base/error.h"
#include "isa/constants.h"
#include "tests/testing.h"

#include <stdlib.h>

enum { BUFFER_GAP = 4096, STACK_BYTES = 1024, MAX_PENDING = 64, SMS = 2, WARP_SLOTS = 40 };

/* A load or atomic whose result has not landed. */
typedef struct {
    const hd_op *op;
    hd_lanes lanes;
    uint32_t ticket; /* of a copy, or 0 */
    uint64_t due;
    uint8_t data[HD_LANES * HD_MAX_LANE_BYTES];
} pending;

typedef struct {
    hd_warp *warp;
    bool waits, awaits_copies, exited;
    pending loads[MAX_PENDING]; /* oldest first */
    size_t load_count;
} warp_slot;

typedef struct {
    hd_access access;
    machine *m;
    hd_step step;
    hd_error report;
    uint8_t *local;
    uint8_t *chunks[(HD_LOCAL_BASE - HD_HEAP_BASE) / HD_CHUNK_BYTES + 1];
    warp_slot warps[HD_MAX_BLOCK_WARPS];
    uint32_t warp_count;
} runner;

void *machine_at(const machine *m, uint64_t address)
{
    assert_in_range(address, HD_HEAP_BASE, HD_HEAP_BASE + MACHINE_MEMORY_BYTES - 1);
    return m->memory + (address - HD_HEAP_BASE);
}

uint64_t machine_buffer(machine *m, const void *data, size_t size)
{
    const hd_range *last = m->bounds.count ? &m->ranges[m->bounds.count - 1] : NULL;
    uint64_t address =
        hd_round_up(last ? last->start + last->size : HD_HEAP_BASE, BUFFER_GAP) + BUFFER_GAP;
    assert_true(m->bounds.count < MACHINE_MAX_BUFFERS);
    machine_at(m, address + size + BUFFER_GAP);
    m->ranges[m->bounds.count++] = (hd_range){address, size};
    if (data)
        memcpy(machine_at(m, address), data, size);
    return address;
}

static void write_variable(void *context, uint64_t address, const void *data, size_t size)
{
    memcpy(machine_at(context, address), data, size);
}

static bool place_variables(machine *m)
{
    uint64_t bytes = hd_ptx_data_bytes(m->ptx);
    if (bytes > MACHINE_MEMORY_BYTES / 2)
        return hd_fail(&m->error, HD_ERROR_NO_MEMORY, "the variables do not fit the harness");
    return hd_ptx_place(m->ptx, bytes ? machine_buffer(m, NULL, bytes) : 0, write_variable, m,
                        &m->error);
}

machine *machine_new(hd_level level, const char *text)
{
    machine *m = calloc(1, sizeof *m);
    assert_non_null(m);
    m->memory = calloc(1, MACHINE_MEMORY_BYTES);
    assert_non_null(m->memory);
    m->max_steps = 50000000;
    m->bounds.ranges = m->ranges;
    m->ptx = hd_ptx_parse_at(level, "test.ptx", text, strlen(text), &m->error);
    if (m->ptx && !place_variables(m)) {
        hd_ptx_free(m->ptx);
        m->ptx = NULL;
    }
    return m;
}

void machine_free(machine *m)
{
    if (!m)
        return;
    hd_ptx_free(m->ptx);
    free(m->memory);
    free(m);
}

static uint8_t *byte_at(const runner *r, uint64_t lane, unsigned index)
{
    uint64_t address = r->access.address[lane];
    if (!(r->access.local_lanes >> lane & 1))
        return machine_at(r->m, address + index);
    return r->local + (address - HD_LOCAL_BASE) + index / 4 * hd_local_stride(SMS, WARP_SLOTS) +
           index % 4;
}

static void perform_access(runner *r, warp_slot *slot, const hd_op *op, uint32_t events,
                           uint64_t now)
{
    const hd_access *a = &r->access;
    pending *load = &slot->loads[slot->load_count];
    *load = (pending){.op = op, .lanes = a->lanes, .due = now + r->m->load_delay};
    if (a->kind >= HD_ATOMIC)
        r->m->work.atomic_lanes += hd_count_bits(a->lanes | a->shared_lanes);
    load->ticket = events & HD_COPIES ? a->ticket : 0;
    HD_EACH_BIT(lane, a->lanes) {
        const uint8_t *operand = a->data + lane * a->size * a->operands;
        uint8_t *result = load->data + lane * a->size;
        if (a->kind >= HD_ATOMIC)
            hd_atomic_apply(a->atomic, a->size, byte_at(r, lane, 0), operand, result);
        for (unsigned i = 0; a->kind == HD_LOAD && i < a->size; i++)
            result[i] = *byte_at(r, lane, i);
        for (unsigned i = 0; a->kind == HD_STORE && i < a->size; i++)
            *byte_at(r, lane, i) = operand[i];
    }
    slot->load_count += a->lanes && (a->kind == HD_LOAD || a->kind == HD_ATOMIC);
}

static void land_loads(const runner *r, warp_slot *slot, uint64_t now)
{
    while (slot->load_count && slot->loads[0].due <= now) {
        const hd_source *source = r->m->kernel->source;
        const pending *load = slot->loads;
        if (load->ticket)
            slot->awaits_copies &= source->land_copy(slot->warp, load->ticket, load->data);
        else
            source->complete(slot->warp, load->op, load->lanes, load->data);
        memmove(slot->loads, slot->loads + 1, --slot->load_count * sizeof *slot->loads);
    }
}

static bool is_listed(const uint16_t *list, uint16_t entry)
{
    while (list && *list != HD_NO_SOURCE && *list != entry)
        list++;
    return list && *list == entry;
}

static bool touches(const hd_op *op, uint16_t entry)
{
    for (size_t i = 0; i < HD_COUNT(op->sources); i++)
        if (op->sources[i] == entry)
            return true;
    return op->result == entry || is_listed(op->more_sources, entry) ||
           is_listed(op->more_results, entry);
}

static bool must_wait(const warp_slot *slot)
{
    const hd_op *op = slot->warp->op;
    for (const pending *load = slot->loads; load < slot->loads + slot->load_count; load++) {
        if (load->ticket)
            continue;
        if (op->drains || touches(op, load->op->result))
            return true;
        for (const uint16_t *more = load->op->more_results; more && *more != HD_NO_SOURCE; more++)
            if (touches(op, *more))
                return true;
    }
    return slot->awaits_copies || slot->load_count == MAX_PENDING;
}

static bool step_warp(runner *r, warp_slot *slot, uint64_t now)
{
    machine *m = r->m;
    const hd_op *op = slot->warp->op;
    r->step.clock = now;
    hd_outcome outcome = op->step(slot->warp, op, &r->step);
    m->events |= outcome.events;
    m->work.slots += op->count;
    m->work.passes[op->cost] += (uint64_t)(op->count + op->extra_passes);
    m->warp_instructions += op->instructions + r->step.further_instructions;
    r->step.further_instructions = 0;
    m->thread_instructions += outcome.thread_instructions;
    if (outcome.events & (HD_FAULTED | HD_WARNED))
        *(outcome.events & HD_FAULTED ? &m->error : &m->warning) = r->report;
    if (outcome.events & HD_FAULTED)
        return false;
    if (outcome.events & HD_ACCESSED)
        perform_access(r, slot, op, outcome.events, now);
    slot->waits = outcome.events & HD_WAITS;
    slot->awaits_copies = outcome.events & HD_AWAITS_COPIES;
    slot->exited = outcome.events & HD_EXITED;
    HD_EACH_BIT(index, outcome.events & HD_WAKES ? r->step.woken : 0)
        r->warps[index].waits = false;
    return ++m->steps < m->max_steps || hd_fail(&m->error, HD_ERROR_LIMIT, "too many steps");
}

static bool report_deadlock(const runner *r, const warp_slot *slot)
{
    hd_error_set(&r->m->error, HD_ERROR_DEADLOCK, "deadlock: ");
    r->m->kernel->source->describe(slot->warp, &r->m->error);
    return false;
}

/* Steps the warps in turn. */
static bool run_block(runner *r)
{
    for (uint64_t now = 0;; now++) {
        const warp_slot *waiting = NULL;
        bool is_running = false;
        for (warp_slot *slot = r->warps; slot < r->warps + r->warp_count; slot++) {
            land_loads(r, slot, now);
            waiting = slot->waits ? slot : waiting;
            is_running |= slot->load_count > 0;
            if (slot->waits || slot->exited)
                continue;
            is_running = true;
            if (!must_wait(slot) && !step_warp(r, slot, now))
                return false;
        }
        if (!is_running)
            return !waiting || report_deadlock(r, waiting);
    }
}

static bool run_grid(runner *r, const hd_launch *launch)
{
    const hd_source *source = launch->kernel->source;
    size_t bytes = hd_round_up(source->block_bytes(launch), 64);
    void *storage = aligned_alloc(64, bytes);
    void *local = calloc(launch->local_bytes / 4 + 2, hd_local_stride(SMS, WARP_SLOTS));
    assert_true(storage && local);
    r->local = r->chunks[HD_COUNT(r->chunks) - 1] = (uint8_t *)hd_round_up((uintptr_t)local, 64);
    memset(storage, 0, bytes);
    hd_placement placement = {.sm = 1, .sms = SMS, .warp_slots = WARP_SLOTS};
    for (unsigned i = 0; i < HD_MAX_BLOCK_WARPS; i++)
        placement.slot[i] = (uint8_t)(i + 3);
    bool ok = true;
    for (; ok && placement.index < (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z;
         placement.index++) {
        hd_warp *warps[HD_MAX_BLOCK_WARPS];
        source->start_block(storage, launch, &placement, warps);
        for (uint32_t i = 0; i < r->warp_count; i++) {
            r->warps[i].warp = warps[i];
            r->warps[i].exited = false;
        }
        ok = run_block(r);
        source->end_block(storage);
    }
    free(local);
    free(storage);
    return ok;
}

bool machine_run(machine *m, const char *kernel, hd_dim grid, hd_dim block,
                 const uint64_t *arguments)
{
    if (!m->ptx || !(m->kernel = hd_ptx_kernel(m->ptx, kernel, &m->error)))
        return false;
    m->error = m->warning = (hd_error){0};
    m->steps = m->warp_instructions = m->thread_instructions = m->events = 0;
    m->work = (machine_work){0};
    const hd_constant_operands constants = hd_constant_operands_of(m->kernel);
    uint8_t *bytes = calloc(1, hd_constant_operand_offset(m->kernel, constants.count) + 1);
    void *memory = calloc(1, sizeof(runner) + alignof(runner)); /* large, and mostly untouched */
    assert_true(bytes && memory);
    for (uint32_t i = 0; i < m->kernel->parameter_count; i++)
        memcpy(bytes + m->kernel->parameters[i].offset, &arguments[i],
               hd_min(m->kernel->parameters[i].size, sizeof *arguments));
    for (uint32_t i = 0; i < constants.count; i++)
        memcpy(bytes + hd_constant_operand_offset(m->kernel, i),
               machine_at(m, constants.items[i].start), constants.items[i].size);
    hd_launch launch = {.kernel = m->kernel,
                        .grid = grid,
                        .block = block,
                        .shared_bytes = m->kernel->shared_bytes + m->dynamic_shared_bytes,
                        .local_bytes =
                            m->kernel->local_bytes + (m->kernel->needs_stack ? STACK_BYTES : 0),
                        .arguments = bytes,
                        .bounds = &m->bounds,
                        .id = 7};
    runner *r = (runner *)hd_round_up((uintptr_t)memory, alignof(runner));
    r->m = m;
    r->step = (hd_step){.clock_hz = 500000000, .access = &r->access, .report = &r->report};
    r->step.is_untimed = m->is_untimed;
    r->step.chunks = m->is_untimed ? r->chunks : NULL;
    r->chunks[0] = m->memory;
    r->warp_count = (uint32_t)hd_div_ceil(block.x * block.y * block.z, HD_LANES);
    bool ok = run_grid(r, &launch);
    free(memory);
    free(bytes);
    return ok;
}
