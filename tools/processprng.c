// Go's runtime needs ProcessPrng from bcryptprimitives.dll, which Wine 8 lacks.
// tools/wine.sh builds this for its scratch prefix; it is no part of the product.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
	return RtlGenRandom(data, size);
}
