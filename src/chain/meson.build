fk_sources += files('evaluate.c', 'node.c', 'suggest.c', 'syntax.c', 'text.c')
