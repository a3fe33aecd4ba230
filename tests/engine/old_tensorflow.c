// Stands for a libtensorflow that is too old.
__attribute__((visibility("default"))) const char *TF_Version(void);

const char *TF_Version(void) { return "1.15.0"; }
