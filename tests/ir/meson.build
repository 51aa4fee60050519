foreach name : ['functions', 'gathers', 'lanes', 'optimiser', 'power', 'primitives']
  program = executable(
    'test-' + name,
    [name + '.c', 'formulas.c', 'harness.c'],
    dependencies: test_devices_dep,
  )
  test('ir-' + name, program, timeout: 180)
  set_variable('test_' + name, program)
endforeach

# The interpreter is compiled for several instruction sets, and takes the best by itself.
foreach level : ['baseline', 'avx2']
  test(
    'ir-primitives-' + level,
    program,
    args: ['-p', '/primitives/edge-values/cpu-portable'],
    env: {'FK_CPU_LEVEL': level},
  )
endforeach

# So is the JIT's code, which has no baseline.
test(
  'ir-primitives-jit-avx2',
  program,
  args: ['-p', '/primitives/edge-values/cpu'],
  env: {'FK_CPU_LEVEL': 'avx2'},
)
test('ir-gathers-avx2', test_gathers, env: {'FK_CPU_LEVEL': 'avx2'})
test('ir-lanes-avx2', test_lanes, env: {'FK_CPU_LEVEL': 'avx2'})
