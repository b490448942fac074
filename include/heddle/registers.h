/* What software sees of heddle::gpu: its registers and commands. docs/registers.md describes them.
 * This needs no C library, and memory is little-endian. */
#ifndef HEDDLE_REGISTERS_H
#define HEDDLE_REGISTERS_H

#include <heddle/dim.h>

#include <stdint.h>

/* Offsets. A register has 32 bits; one of 64 is a pair, the low half first. */
enum {
    HD_REG_ID = 0x00,
    HD_REG_VERSION = 0x04,
    HD_REG_SMS = 0x08,
    HD_REG_CLOCK_KHZ = 0x0c,
    HD_REG_CONTROL = 0x10,
    HD_REG_STATUS = 0x14,
    HD_REG_IRQ_STATUS = 0x18,
    HD_REG_IRQ_ENABLE = 0x1c,
    HD_REG_MEMORY_BASE = 0x20,   /* 64 */
    HD_REG_MEMORY_SIZE = 0x28,   /* 64 */
    HD_REG_RESERVED_SIZE = 0x30, /* 64 */
    HD_REG_RING_OFFSET = 0x38,   /* 64 */
    HD_REG_RING_ENTRIES = 0x40,
    HD_REG_RING_TAIL = 0x44,
    HD_REG_RING_HEAD = 0x48,
    HD_REG_FENCE = 0x4c,
    HD_REG_DEVICE_BASE = 0x50,   /* 64 */
    HD_REG_RESULT = 0x58,        /* 64 */
    HD_REG_FAULT_ADDRESS = 0x60, /* 64 */
    HD_REG_FAULT = 0x68,
    HD_REG_COUNTERS = 0x70,
    HD_REG_COUNTER_SELECT = 0x74,
    HD_REG_COUNTER_VALUE = 0x78, /* 64 */
    HD_REG_CYCLES = 0x80,        /* 64 */
    HD_REG_COUNTER_NAME = 0xc0,  /* text, up to the next */
    HD_REG_FAULT_TEXT = 0x100,   /* likewise */
    HD_REG_END = 0x1000,
};

enum { HD_DEVICE_ID = 0x48444c45, HD_DEVICE_VERSION = 1, HD_DEVICE_MODULES = 256 };

typedef enum {
    HD_CONTROL_START = 1,
    HD_CONTROL_RESUME,
    HD_CONTROL_RESET,
    HD_CONTROL_SNAPSHOT,
} hd_device_control;

typedef enum {
    HD_DEVICE_STOPPED,
    HD_DEVICE_IDLE,
    HD_DEVICE_BUSY,
    HD_DEVICE_HALTED, /* a command was refused: RESUME skips it */
    HD_DEVICE_FAILED, /* only a reset helps */
    HD_DEVICE_RESETTING,
} hd_device_status;

enum { HD_IRQ_FENCE = 1, HD_IRQ_FAULT = 2 };

/* Later releases add values at the end. */
typedef enum {
    HD_FAULT_NONE,
    HD_FAULT_SETUP,
    HD_FAULT_COMMAND,
    HD_FAULT_MODULE,
    HD_FAULT_LAUNCH,
    HD_FAULT_ADDRESS,
    HD_FAULT_KERNEL,
    HD_FAULT_DEADLOCK,
    HD_FAULT_BUS_ERROR,
    HD_FAULT_BUS_TIMEOUT,
    HD_FAULT_RESET,
} hd_device_fault;

typedef enum {
    HD_RING_LOAD = 1,
    HD_RING_FIND,
    HD_RING_LAUNCH,
    HD_RING_COPY,
    HD_RING_FILL,
    HD_RING_FLUSH,
    HD_RING_FENCE,
} hd_ring_opcode;

/* One entry of the ring, 64 bytes long. All addresses are device addresses. */
typedef struct {
    uint16_t opcode;
    uint16_t module;    /* LOAD, FIND, LAUNCH: a number of the driver's choice */
    uint32_t text_size; /* of the PTX for LOAD, and of the name for FIND and LAUNCH */
    uint64_t text;
    union {
        struct {
            uint64_t arguments; /* laid out as a C struct of the kernel's parameters */
            uint32_t argument_size, shared_size;
            hd_dim grid, block;
        } launch;
        struct {
            uint64_t to, from, size;
        } copy;
        struct {
            uint64_t to, byte, size;
        } fill;
        uint32_t fence;
        uint64_t words[6];
    };
} hd_ring_command;

#endif
