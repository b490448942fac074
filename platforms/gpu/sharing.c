/* Memory that a GPU shares with the host or its peers; devices.h says how. A hand-over costs one
 * pass over L2's tags, however large the memory is.
 * Not modelled: page faults and migration, or the time that a kernel's access to the host's or a
 * peer's memory spends on the link. It is timed as the GPU's own. */
#include "platforms/gpu/gpu_state.h"

/* ---- Handing over */

static hd_range shared_span(const hd_gpu *gpu)
{
    return (hd_range){gpu->sharing.from, HD_LOCAL_BASE - gpu->sharing.from};
}

bool hd_sharing_covers(const hd_gpu *gpu, hd_address address)
{
    return gpu->sharing.from && address >= gpu->sharing.from;
}

void hd_sharing_yield(hd_gpu *gpu)
{
    if (gpu->sharing.held)
        gpu->sharing.cached =
            hd_machine_publish(&gpu->machine, shared_span(gpu), &gpu->allocations);
    gpu->sharing.held = false;
}

static bool is_used_by(const hd_gpu *gpu, const hd_command *command)
{
    return command->kind == COMMAND_LAUNCH ||
           (command->kind == COMMAND_COPY && (hd_sharing_covers(gpu, command->copy.to) ||
                                              hd_sharing_covers(gpu, command->copy.from)));
}

void hd_sharing_take_for(hd_gpu *gpu, const hd_command *command)
{
    if (!gpu->sharing.from || gpu->sharing.held || !is_used_by(gpu, command))
        return;
    if (gpu->sharing.cached)
        hd_machine_reload(&gpu->machine, shared_span(gpu), &gpu->allocations);
    gpu->sharing.held = true;
}

void hd_sharing_resume(hd_gpu *gpu)
{
    for (size_t i = 0; gpu->sharing.from && i < gpu->busy_streams.count; i++) {
        const hd_command *command = gpu->streams.items[gpu->busy_streams.items[i]].first;
        if (command->started)
            hd_sharing_take_for(gpu, command);
    }
}

void hd_sharing_take_for_copy(hd_gpu *gpu, const hd_command *command)
{
    if (command->kind == COMMAND_COPY && (command->copy.host_to || command->copy.host_from)) {
        hd_sharing_yield(gpu);
        hd_sharing_resume(gpu);
    }
    hd_sharing_take_for(gpu, command);
}

/* The GPU is not being simulated. What it has cached of the newly shared addresses goes out. */
static void share_from(hd_gpu *gpu, hd_address start)
{
    if (hd_sharing_covers(gpu, start))
        return;
    gpu->sharing.from = start;
    gpu->sharing.held = start < HD_HOST_BASE;
    hd_sharing_yield(gpu);
}

/* ---- The host's memory */

bool hd_memory_attach(hd_gpu *gpu, hd_range range, void *bytes, hd_error *error)
{
    share_from(gpu, HD_HOST_BASE);
    if (range.start >= HD_ALIAS_BASE) {
        hd_storage_borrow(gpu->machine.storage, range, bytes);
    } else {
        hd_range reachable = hd_memory_reachable(range);
        hd_storage_borrow(gpu->machine.storage, reachable, (void *)(uintptr_t)reachable.start);
    }
    return hd_memory_admit(gpu, range) || hd_fail_no_memory(error);
}

void hd_memory_detach(hd_gpu *gpu, hd_range range)
{
    hd_memory_bar(gpu, range.start);
    if (range.start >= HD_ALIAS_BASE)
        hd_storage_give_back(gpu->machine.storage, range);
}

/* ---- Peers */

static bool show_to(hd_gpu *peer, const hd_gpu *owner, hd_range allocation)
{
    hd_storage_borrow_from(peer->machine.storage, owner->machine.storage,
                           hd_memory_reachable(allocation));
    return hd_memory_admit(peer, allocation);
}

bool hd_sharing_announce(hd_gpu *owner, hd_range allocation, bool exists)
{
    bool shown = true;
    for (size_t i = 0; i < HD_MAX_DEVICES; i++) {
        hd_gpu *peer = owner->sharing.peers[i];
        if (peer && exists)
            shown = show_to(peer, owner, allocation) && shown;
        else if (peer)
            hd_memory_bar(peer, allocation.start);
    }
    return shown;
}

bool hd_memory_reach_peer(hd_gpu *gpu, hd_gpu *owner, bool reaches, hd_error *error)
{
    if (reaches == (owner->sharing.peers[gpu->device] != NULL))
        return true;
    owner->sharing.peers[gpu->device] = reaches ? gpu : NULL;
    share_from(gpu, HD_HEAP_BASE);
    share_from(owner, HD_HEAP_BASE);
    for (size_t i = 0; i < owner->allocations.count; i++) {
        hd_range allocation = owner->allocations.items[i];
        if (!hd_memory_owns(owner, allocation.start))
            continue;
        if (!reaches)
            hd_memory_bar(gpu, allocation.start);
        else if (!show_to(gpu, owner, allocation))
            return hd_fail_no_memory(error);
    }
    return true;
}

void *hd_memory_expose(hd_gpu *gpu, hd_address address, uint64_t *size)
{
    share_from(gpu, HD_HEAP_BASE);
    *size = hd_min(*size, HD_STORAGE_CHUNK - address % HD_STORAGE_CHUNK);
    return hd_storage_at(gpu->machine.storage, address);
}
