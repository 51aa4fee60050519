fk_sources += files('error.c')
