package main

deny contains message if {
	input.kind == "Deployment"
	input.spec.replicas > 20
	message := sprintf("%d replicas is more than any cluster here has room for", [input.spec.replicas])
}
