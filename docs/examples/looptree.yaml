problem:
- shape:
    name: Filter
    dimensions: [P, R]
    data_spaces:
    - {name: In, dimensions: [In_X], projection: '[ P + R ]'}
    - {name: Taps, dimensions: [Taps_R], projection: '[ R ]'}
    - {name: Out, dimensions: [Out_X], projection: '[ P ]', read_write: True}
  instance: 0 <= P < 64 and 0 <= R < 3
variables: {global_cycle_seconds: 1e-9}
architecture:
  version: 0.4
  nodes:
  - !Component {name: Dram, class: DRAM, attributes: {datawidth: 8, shared_bandwidth: 4}}
  - !Component {name: Buffer, class: SRAM, attributes: {depth: 16, width: 64, datawidth: 8}}
  - !Container {name: Lanes, spatial: {meshX: 8}}
  - !Component {name: Mac, class: intmac}
mapping:
  type: fused
  nodes:
  - {type: storage, target: 0, dspace: [In, Taps, Out]}
  - {type: temporal, rank: P, factor: 8}
  - {type: storage, target: 1, dspace: [In, Taps, Out]}
  - {type: spatial, rank: P, tile_shape: 1}
  - {type: compute, einsum: Filter, target: 2}
