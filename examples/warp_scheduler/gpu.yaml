version: 1
base: v100
plugins:
  memory_first: {library: libmemory_first.so, replace: sm.scheduler}
memory_first:
  max_loads: 2
