run_pytest = find_program('run')

python_suites = {}
foreach name : ['docs', 'rooms', 'surface', 'fkc', 'install', 'handoff', 'recipes', 'ray', 'peers']
  python_suites += {name: files('test_@0@.py'.format(name))}
endforeach

python_suites += {'detect': files('test_detect.py'), 'deepstream': files('test_deepstream.py')}
python_suites += {'chain': files('test_chain.py'), 'video': files('test_video.py')}

# These need requirements.txt, or like the first meet the newest NumPy and Pillow there.
model_suites = {
  'anonymize': files('test_anonymize.py'),
  'chain-newest': files('test_chain.py'),
  'compilers': files('test_compilers.py'),
  'dlpack': files('test_chain_dlpack.py'),
  'like-newest': files('test_like.py'),
  'processors': files('test_processors.py'),
  'torch': files('test_torch.py'),
}
foreach name, file : model_suites
  python_suites += {name: ['--models', file]}
endforeach

# The comparisons are a suite for each back end, as a GPU compiles a kernel for each of their sizes.
foreach name : ['opencv', 'pillow', 'geometry', 'like', 'filters', 'colour', 'files', 'statistics']
  file = files('test_@0@.py'.format(name))
  python_suites += {name + '-cpu': [file, '-k', 'not cuda'], name + '-cuda': [file, '-k', 'cuda']}
endforeach

foreach name, arguments : python_suites
  test('python-' + name, run_pytest, args: [meson.project_build_root(), arguments], timeout: 300)
endforeach
