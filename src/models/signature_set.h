
// All the inputs as feeds, and the outputs at these places as fetches. NULL stands for 0, 1, 2...
bool signature_endpoints(const Signature *signature, const int *outputs, int output_count,
                         Arena *arena, Endpoints *endpoints, Error *error);
