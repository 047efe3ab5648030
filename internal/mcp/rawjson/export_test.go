package rawjson

// PassesAutomaton is how a processor without AVX2 checks UTF-8.
var PassesAutomaton = passesAutomaton
