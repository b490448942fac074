/* The parameters, counters and probes of a DRAM channel. Defaults are for the V100's HBM2, in DRAM
 * cycles. */
#pragma once

#define DRAM_PARAMS(X) /* name, unit, default, min, max, help */                              \
    X(size, "byte", 32 * HD_GIB, HD_MIB, 448 * HD_GIB, "Device memory that can be allocated") \
    X(channels, "channel", 32, 1, 256, "Independent channels")                                \
    X(bus_width, "byte", 16, 1, 128, "Width of a channel's data bus")                         \
    X(data_rate, "transfer/cycle", 2, 1, 32, "Transfers on the bus in each cycle")            \
    X(bank_groups, "group", 4, 1, 8, "Bank groups in a channel")                              \
    X(banks_per_group, "bank", 8, 1, 8, "Banks in each group")                                \
    X(row_size, "byte", 2 * HD_KIB, 128, 64 * HD_KIB, "Row buffer of a bank")                 \
    X(queue, "request", 128, 1, 4096, "Requests among which the scheduler chooses")           \
    X(write_batch, "request", 64, 0, 4096,                                                    \
      "Writes give way to reads until this many wait; 0 treats them alike")                   \
    X(max_overtakes, "request", 1024, 0, 1000000,                                             \
      "Requests served since one came, after which none overtakes it; 0 serves each bank in " \
      "order")                                                                                \
    X(ecc, "bool", 1, 0, 1,                                                                   \
      "Whether writing part of a sector takes a second burst, to read the rest")              \
    X(return_queue, "packet", 192, 1, 4096, "Read data under way to L2")                      \
    X(latency, "cycle", 80, 1, 10000, "Controller and PHY, added to each read")               \
    X(t_cl, "cycle", 12, 1, 1000, "Read command to data")                                     \
    X(t_wl, "cycle", 4, 1, 1000, "Write command to data")                                     \
    X(t_rcd, "cycle", 12, 1, 1000, "Activate to column command")                              \
    X(t_rp, "cycle", 12, 1, 1000, "Precharge to activate")                                    \
    X(t_ras, "cycle", 28, 1, 1000, "Activate to precharge")                                   \
    X(t_rrd, "cycle", 3, 1, 1000, "Activate to activate, in different banks")                 \
    X(t_faw, "cycle", 14, 1, 1000, "Window that holds at most four activates")                \
    X(t_ccd_l, "cycle", 2, 1, 1000, "Burst to burst within a bank group")                     \
    X(t_rtp, "cycle", 3, 1, 1000, "Read command to precharge")                                \
    X(t_wr, "cycle", 10, 1, 1000, "End of written data to precharge")                         \
    X(t_wtr, "cycle", 3, 1, 1000, "End of written data to read command")                      \
    X(t_refi, "cycle", 3420, 0, 1000000, "Between refreshes; 0 for none")                     \
    X(t_rfc, "cycle", 140, 1, 10000, "Length of a refresh")

#define DRAM_COUNTERS(X) /* name, unit, help */                             \
    X(requests, "request", "Reads and writes served, of up to a line each") \
    X(row_hits, "request", "Requests that found their row open")            \
    X(row_misses, "request", "Requests for which their row was opened")     \
    X(reads, "sector", "Sectors read")                                      \
    X(writes, "sector", "Sectors written")                                  \
    X(busy, "cycle", "Cycles with data on the bus")                         \
    X(queue_wait, "cycle", "Time in the queue, summed over requests")       \
    X(refreshes, "command", "Refreshes of all banks")

#define DRAM_PROBES(X) /* name, bits, unit, help */                          \
    X(row_command, 0, "activate|precharge", "The row command of this cycle") \
    X(row_bank, 6, "index", "Its bank")                                      \
    X(row_id, 32, "bits", "The request that it is for")                      \
    X(column_command, 0, "read|write", "The column command of this cycle")   \
    X(column_bank, 6, "index", "Its bank")                                   \
    X(column_id, 32, "bits", "The request that it serves")                   \
    X(queue, 13, "request", "Requests among which the scheduler chooses")

#define BANK_PROBES(X)                                                                 \
    X(state, 0, "idle|activating|active|precharging|refreshing", "What the bank does") \
    X(row, 32, "index", "Its open row")
