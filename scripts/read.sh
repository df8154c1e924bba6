# shellcheck shell=bash
# Prints each file in the arguments as a line of base64, or "-" if there is none.
for path; do
	if [[ -f $path ]]; then base64 -w 0 -- "$path"; else printf -- -; fi
	echo
done
