# Writes the bytes of the file INPUT to OUTPUT, as a string literal.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
file(WRITE ${OUTPUT} "\"${escapes}\"\n")
