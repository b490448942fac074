version: 1
base: v100
plugins:
  tlm_memory: {library: libtlm_memory.so, replace: memory}
