fk_sources += files('array.c', 'evaluation.c', 'formula.c')
