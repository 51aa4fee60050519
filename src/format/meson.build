fk_sources += files()
