/* The special registers. Blocks are not launched in clusters, so each is a cluster of its own. */
#pragma once

/* constant, name, how many (3 for .x, .y and .z; more for a numbered series), bits, what varies */
#define HD_SPECIALS(X)                                              \
    X(TID, "%tid", 3, 32, THREAD)                                   \
    X(NTID, "%ntid", 3, 32, LAUNCH)                                 \
    X(CTAID, "%ctaid", 3, 32, WARP)                                 \
    X(NCTAID, "%nctaid", 3, 32, LAUNCH)                             \
    X(LANEID, "%laneid", 1, 32, THREAD)                             \
    X(WARPID, "%warpid", 1, 32, WARP)                               \
    X(NWARPID, "%nwarpid", 1, 32, WARP)                             \
    X(SMID, "%smid", 1, 32, WARP)                                   \
    X(NSMID, "%nsmid", 1, 32, WARP)                                 \
    X(GRIDID, "%gridid", 1, 64, LAUNCH)                             \
    X(LANEMASK_EQ, "%lanemask_eq", 1, 32, THREAD)                   \
    X(LANEMASK_LE, "%lanemask_le", 1, 32, THREAD)                   \
    X(LANEMASK_LT, "%lanemask_lt", 1, 32, THREAD)                   \
    X(LANEMASK_GE, "%lanemask_ge", 1, 32, THREAD)                   \
    X(LANEMASK_GT, "%lanemask_gt", 1, 32, THREAD)                   \
    X(CLOCK, "%clock", 1, 32, TIME)                                 \
    X(CLOCK_HI, "%clock_hi", 1, 32, TIME)                           \
    X(CLOCK64, "%clock64", 1, 64, TIME)                             \
    X(GLOBALTIMER, "%globaltimer", 1, 64, TIME)                     \
    X(GLOBALTIMER_LO, "%globaltimer_lo", 1, 32, TIME)               \
    X(GLOBALTIMER_HI, "%globaltimer_hi", 1, 32, TIME)               \
    X(TOTAL_SMEM_SIZE, "%total_smem_size", 1, 32, LAUNCH)           \
    X(AGGR_SMEM_SIZE, "%aggr_smem_size", 1, 32, LAUNCH)             \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size", 1, 32, LAUNCH)       \
    X(CLUSTERID, "%clusterid", 3, 32, WARP)                         \
    X(NCLUSTERID, "%nclusterid", 3, 32, LAUNCH)                     \
    X(CLUSTER_NCTAID, "%cluster_nctaid", 3, 32, LAUNCH)             \
    X(CLUSTER_NCTARANK, "%cluster_nctarank", 1, 32, LAUNCH)         \
    X(CLUSTER_CTAID, "%cluster_ctaid", 3, 32, ZERO)                 \
    X(CLUSTER_CTARANK, "%cluster_ctarank", 1, 32, ZERO)             \
    X(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster", 1, 1, ZERO)      \
    X(CURRENT_GRAPH_EXEC, "%current_graph_exec", 1, 64, ZERO)       \
    X(WORKSPACE_HIGH, "%envreg1", 1, 32, LAUNCH)                    \
    X(WORKSPACE_LOW, "%envreg2", 1, 32, LAUNCH)                     \
    X(ENVREG, "%envreg#", 32, 32, ZERO)                             \
    X(PM, "%pm#", 8, 32, ZERO)                                      \
    X(PM_64, "%pm#_64", 8, 64, ZERO)                                \
    X(RESERVED_BEGIN, "%reserved_smem_offset_begin", 1, 32, LAUNCH) \
    X(RESERVED_END, "%reserved_smem_offset_end", 1, 32, LAUNCH)     \
    X(RESERVED_CAP, "%reserved_smem_offset_cap", 1, 32, LAUNCH)     \
    X(RESERVED_0, "%reserved_smem_offset_0", 1, 32, LAUNCH)         \
    X(RESERVED_1, "%reserved_smem_offset_1", 1, 32, LAUNCH)

#define HD_SPECIAL_CONSTANT(constant, name, count, bits, varies) HD_SPECIAL_##constant,
typedef enum { HD_SPECIALS(HD_SPECIAL_CONSTANT) HD_SPECIAL_COUNT } hd_special;

typedef enum {
    HD_BY_THREAD,
    HD_BY_WARP,
    HD_BY_TIME,
    HD_BY_LAUNCH,
    HD_BY_ZERO, /* always reads as 0 */
} hd_variation;

typedef struct {
    const char *name; /* `#` stands for the number in a series */
    unsigned count, bits;
    hd_variation varies;
} hd_special_info;

extern const hd_special_info hd_specials[HD_SPECIAL_COUNT];
