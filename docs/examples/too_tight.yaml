# The buffer must hold three tensors, but has room for two values.
arch:
  nodes:
  - !Memory {name: Dram, size: inf, component_class: Dummy}
  - !Memory
    name: Buffer
    size: 16
    component_class: Dummy
    tensors: {keep: All}
  - !Compute {name: Mac, component_class: Dummy}
